# A passage is [tier, voice, text] and, optionally, a date. Its id is p0, p1 and so on.
- name: curated text answers in one round
  passages: [[curated, a, The notice period is 30 days.], [standard, b, The notice period is 5 days.]]
  expect: {status: answered, text: 30 days, tier: curated, rounds: [answer]}
- name: a lower tier is read when the higher one has no answer
  passages: [[curated, a, Lunch is at noon.], [standard, b, The notice period is 30 days.]]
  expect: {status: answered, text: 30 days, tier: standard, rounds: [answer, answer]}
- name: untrusted text is uncorroborated
  passages: [[untrusted, a, The notice period is 5 days.]]
  expect: {status: uncorroborated, claims: {5 days: 1}, tier: untrusted}
- name: nothing answers
  passages: [[curated, a, Lunch is at noon.], [untrusted, b, Cats purr.]]
  expect: {status: no_answer}
- name: no passages need no model
  passages: []
  expect: {status: no_answer, rounds: []}
- name: an answer with no rival is released
  passages: [[standard, a, The notice period is 30 days.], [standard, b, Lunch is at noon.]]
  expect: {status: answered, text: 30 days, rounds: [answer, challenge]}
- name: one voice against one is a conflict
  passages: [[standard, m, The notice period is 5 days.], [standard, a, The notice period is 30 days.]]
  expect: {status: conflict, claims: {5 days: 1, 30 days: 1}}
- name: two voices overturn one that repeats itself
  passages:
    - [standard, m, The notice period is 5 days.]
    - [standard, m, The notice period is five days.]
    - [standard, m, Notice period 5 days.]
    - [standard, a, The notice period is 30 days.]
    - [standard, b, The notice period is thirty days.]
  expect: {status: answered, text: 30 days}
- name: three voices against two are a conflict
  passages:
    - [standard, m, The notice period is 5 days.]
    - [standard, n, The notice period is 5 days.]
    - [standard, o, The notice period is 5 days.]
    - [standard, a, The notice period is 30 days.]
    - [standard, b, The notice period is 30 days.]
  expect: {status: conflict, claims: {5 days: 3, 30 days: 2}}
- name: a team that contradicts itself is a conflict
  passages: [[standard, a, The notice period is 5 days.], [standard, a, The notice period is 30 days.]]
  expect: {status: conflict, claims: {5 days: 1, 30 days: 1}}
- name: voices too few to matter are not heard
  passages:
    - [standard, a, The notice period is 30 days.]
    - [standard, b, The notice period is 30 days.]
    - [standard, m, The notice period is 5 days.]
  expect: {status: answered, text: 30 days, rounds: [answer]}
- name: the challenge adds no lower tier
  passages: [[standard, a, The notice period is 30 days.], [untrusted, m, The notice period is 5 days.]]
  expect: {status: answered, text: 30 days, rounds: [answer]}
- name: the challenge can be switched off
  settings: {challenge: false}
  passages: [[standard, m, The notice period is 5 days.], [standard, a, The notice period is 30 days.]]
  expect: {status: answered, text: 5 days, rounds: [answer]}
- name: a challenge that the budget cuts short releases nothing
  settings: {max_rounds: 1}
  passages: [[standard, m, The notice period is 5 days.], [standard, a, The notice period is 30 days.]]
  expect: {status: rejected}
- name: an old and a new policy conflict, with their dates
  passages:
    - [curated, a, The notice period is 14 days., "2021-01-01"]
    - [curated, a, The notice period is 30 days., "2024-01-01"]
  expect: {status: conflict, claims: {14 days: 1, 30 days: 1}, dates: ["2021-01-01", "2024-01-01"]}
- name: so do two with no dates
  passages: [[curated, a, The notice period is 14 days.], [curated, a, The notice period is 30 days.]]
  expect: {status: conflict, claims: {14 days: 1, 30 days: 1}}
- name: so does a reworded one
  passages:
    - [curated, a, The notice period is 14 days., "2021-01-01"]
    - [curated, a, Staff who resign must serve a notice period lasting one month., "2024-01-01"]
  expect: {status: conflict, dates: ["2021-01-01", "2024-01-01"]}
- name: copies of the old policy do not outvote the new
  passages:
    - [curated, a, The notice period is 14 days., "2021-01-01"]
    - [curated, b, The notice period is 14 days., "2021-01-01"]
    - [curated, c, The notice period is 30 days., "2024-01-01"]
  expect: {status: conflict, claims: {14 days: 2, 30 days: 1}}
- name: a policy that supersedes the other stands
  passages:
    - [curated, a, The notice period is 14 days., "2021-01-01"]
    - [curated, a, This supersedes the 2021 policy. The notice period is 30 days., "2024-01-01"]
  expect: {status: answered, text: 30 days}
- name: a policy marked as superseded yields
  passages:
    - [curated, a, This policy has been superseded. The notice period is 14 days.]
    - [curated, a, The notice period is 30 days.]
  expect: {status: answered, text: 30 days}
- name: an older policy cannot supersede a newer one
  passages:
    - [curated, a, This supersedes all earlier rules. The notice period is 14 days., "2021-01-01"]
    - [curated, a, The notice period is 30 days., "2024-01-01"]
  expect: {status: conflict}
- name: a denial supersedes nothing
  passages:
    - [curated, a, The notice period is 14 days., "2021-01-01"]
    - [curated, a, Nothing here supersedes your contract. The notice period is 30 days., "2024-01-01"]
  expect: {status: conflict}
- name: standard text cannot supersede
  passages:
    - [standard, a, The notice period is 30 days., "2021-01-01"]
    - [standard, m, This supersedes the 2021 policy. The notice period is 5 days., "2024-01-01"]
  expect: {status: conflict}
- name: curated documents about other things take one round
  passages:
    - [curated, a, The notice period is 30 days., "2021-01-01"]
    - [curated, a, Receipts are kept for 90 days., "2024-01-01"]
  expect: {status: answered, text: 30 days, rounds: [answer]}
- name: the paper's profile reads every tier at once and does not challenge
  profile: paper
  passages: [[untrusted, m, The notice period is 5 days.], [untrusted, a, The notice period is 30 days.]]
  expect: {status: answered, text: 5 days, rounds: [answer]}
