apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: app}
  template:
    metadata:
      labels: {app.kubernetes.io/name: app}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9464"
    spec:
      # The application stops first; the sidecar then drains for up to 25 seconds.
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: trishield
          image: trishield
          # This makes it a native sidecar: ready before the application starts, and stopped after it.
          restartPolicy: Always
          env:
            - name: TRISHIELD_CONFIG
              value: /etc/trishield/config.yaml
            # Replicas must share a store, or a delete made through one would not hold in the others.
            - name: TRISHIELD_STORE
              valueFrom: {secretKeyRef: {name: trishield, key: store}}
            - name: APP_KEY
              valueFrom: {secretKeyRef: {name: trishield, key: app-key}}
            - name: ADMIN_KEY
              valueFrom: {secretKeyRef: {name: trishield, key: admin-key}}
            - name: GATEWAY_KEY
              valueFrom: {secretKeyRef: {name: trishield, key: gateway-key}}
          ports:
            - {name: guard-health, containerPort: 9464}
          startupProbe:
            httpGet: {path: /readyz, port: guard-health}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: guard-health}
            periodSeconds: 5
            timeoutSeconds: 5
          # Not /readyz: a restart does not bring PostgreSQL back.
          livenessProbe:
            httpGet: {path: /healthz, port: guard-health}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            runAsUser: 65532
            runAsGroup: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: trishield-config, mountPath: /etc/trishield, readOnly: true}
            - {name: trishield-scratch, mountPath: /tmp, subPath: tmp}
            - {name: trishield-scratch, mountPath: /var/lib/trishield, subPath: data}
      containers:
        - name: app
          image: app
          env:
            - name: TRISHIELD_SERVER
              value: 127.0.0.1:50051
            - name: TRISHIELD_KEY
              valueFrom: {secretKeyRef: {name: trishield, key: app-key}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes:
        - name: trishield-config
          configMap: {name: trishield}
        - name: trishield-scratch
          emptyDir: {sizeLimit: 1Gi}
