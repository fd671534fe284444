# Run through each client against a scripted server, for what a healthy one does not do on demand.
# `script` has a reply for each attempt, and the last is repeated. `received` is what the server saw.

- name: headers
  command: {call: Filter, key: "from-a-file\n", userToken: a.b.c, tenant: acme}
  script: [&ok {}]
  received: [{tenant: acme, headers: {authorization: Bearer from-a-file, x-trishield-user-token: a.b.c}}]

- name: no credentials no headers
  command: {call: Filter}
  script: [*ok]
  received: [{tenant: null, headers: {authorization: null, x-trishield-user-token: null}}]

- name: a stream has the same headers
  command: {call: GenerateStream, key: secret, userToken: a.b.c, tenant: acme, trace: true}
  script: [*ok]
  received: [{tenant: acme, headers: {authorization: Bearer secret, x-trishield-user-token: a.b.c, traceparent: "~00-"}}]

- name: a read waits as long as the server asks
  command: {call: Retrieve}
  script: [{code: RESOURCE_EXHAUSTED, reason: OVERLOADED, retryAfter: 0.4}, *ok]
  received: [{}, {after: {between: [0.4, 30]}}]

- name: retries end
  command: {call: Retrieve, retries: 2}
  script: [{code: UNAVAILABLE, reason: STORE_UNAVAILABLE}]
  received: [{}, {after: {between: [0.1, 30]}}, {after: {between: [0.2, 30]}}]
  expect: {error: {code: UNAVAILABLE, reason: STORE_UNAVAILABLE, retryAfter: 0}}

- name: retries share one deadline
  command: {call: Retrieve, timeout: 10}
  script: [{code: UNAVAILABLE, retryAfter: 0.6, reason: STORE_UNAVAILABLE}, *ok]
  received: [{}, {deadline: {between: [0, 9.7]}}]

- name: a wait past the deadline is left to the caller
  command: {call: Retrieve}
  script: [{code: RESOURCE_EXHAUSTED, reason: OVERLOADED, retryAfter: 90.5}]
  received: [{}]
  expect: {error: {reason: OVERLOADED, retryAfter: 90.5}}

- name: a full disk is not retried
  command: {call: Delete}
  script: [{code: RESOURCE_EXHAUSTED, reason: STORAGE_FULL}]
  received: [{}]
  expect: {error: {reason: STORAGE_FULL}}

- name: an answer is asked for again if none was given
  command: {call: Generate}
  script: [{code: RESOURCE_EXHAUSTED, reason: OVERLOADED}, {code: ABORTED, reason: EVIDENCE_CHANGED}, *ok]
  received: [{}, {}, {}]

- name: a change of readers that names a revision is sent once
  command: {call: SetReaders, request: {expectedRevision: 0}}
  script: [&lost {code: UNAVAILABLE}, *ok]
  received: [{}]
  expect: &unavailable {error: {code: UNAVAILABLE, reason: UNAVAILABLE}}

- name: a batch that names a revision is sent once
  command: {call: Index, request: {documents: [{id: a}, {id: b, expectedRevision: 0}]}}
  script: [*lost, *ok]
  received: [{}]
  expect: *unavailable

- name: a stream is not restarted once it has delivered
  command: {call: admin.WatchEvents}
  script: [*lost, {send: 1, code: UNAVAILABLE}, *ok]
  received: [{}, {}]
  expect: {<<: *unavailable, seen: [{}]}

- name: a deadline ends a call that hangs
  command: {call: Generate, timeout: 0.3}
  script: [{hang: true}]
  expect: {error: {code: DEADLINE_EXCEEDED, reason: DEADLINE_EXCEEDED}}

- name: batches are bounded by count and bytes
  command:
    call: Index
    batchDocuments: 3
    batchBytes: 30
    request: {documents: [{id: a}, {id: b}, {id: c}, {id: d}, {id: e, text: "longer than a whole batch may be"}, {id: f}]}
  script: [*ok]
  received: [{documents: [a, b, c]}, {documents: [d]}, {documents: [e]}, {documents: [f]}]
  expect:
    response:
      decisionId: "4"
      results: [{documentId: a}, {documentId: b}, {documentId: c}, {documentId: d}, {documentId: e}, {documentId: f}]

- name: a failure says what was indexed
  command: {call: Index, batchDocuments: 2, batchBytes: 1000, request: {documents: [{id: a}, {id: b}, {id: c}, {id: d}, {id: e}]}}
  script: [*ok, {code: RESOURCE_EXHAUSTED, reason: STORAGE_FULL}]
  received: [{documents: [a, b]}, {documents: [c, d]}]
  expect: {error: {reason: STORAGE_FULL, indexed: 2}}

- name: no documents no call
  command: {call: Index}
  script: [*ok]
  received: []

- name: plaintext off loopback has to be asked for
  command: {call: Filter, target: "dns:///$address"}
  script: [*ok]
  received: []
  expect: {refused: "~unencrypted"}

- name: plaintext that was asked for
  command: {call: Filter, target: "dns:///$address", allowPlaintext: true}
  script: [*ok]
  received: [{}]

- name: a url is not a target
  command: {call: Filter, target: "http://$address", allowPlaintext: true}
  script: [*ok]
  received: []
  expect: {refused: "~not a URL"}
