# Redis with precog beside it, for Kubernetes 1.29 or later.
#
# It needs the image of packaging/Dockerfile, and a secret `precog-tls` with ca.crt, tls.crt and
# tls.key, as cert-manager makes. The certificate must be for the name that relays or clients dial:
# here precog-agents.NAMESPACE.svc.
#
# Give applications the agent's address, even one that is added to this pod: without TLS, a client
# that was given none obeys only an agent of root, of its own user or of the user `precog`.
apiVersion: v1
kind: Service
metadata:
  name: precog-agents
spec:
  # One name for all the sidecars, for a relay's --upstream. A sick shard's must stay in it.
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app: redis
  ports:
    - name: grpc
      port: 6479
---
apiVersion: v1
kind: Service
metadata:
  name: redis
spec:
  clusterIP: None
  selector:
    app: redis
  ports:
    - name: redis
      port: 6379
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redis
spec:
  serviceName: redis
  replicas: 1
  selector:
    matchLabels:
      app: redis
  template:
    metadata:
      labels:
        app: redis
    spec:
      # So that the agent can see Redis in /proc. It runs as another user, and so cannot signal
      # Redis or read its memory or files.
      shareProcessNamespace: true
      securityContext:
        fsGroup: 999
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        # As a restarting init container it starts before Redis, and stops after it.
        - name: precog
          restartPolicy: Always
          image: precog:0.1.0
          args:
            - agent
            - --redis=127.0.0.1:6379
            - --announce=$(POD_NAME).redis.$(NAMESPACE).svc
            - --announce=$(POD_IP)
            - --listen=0.0.0.0:6479
            - --tls-ca=/tls/ca.crt
            - --tls-cert=/tls/tls.crt
            - --tls-key=/tls/tls.key
            - --admin=ops
            - --http=0.0.0.0:6480
            - --state-dir=/state
            - --shadow
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
          ports:
            - name: grpc
              containerPort: 6479
            - name: http
              containerPort: 6480
          livenessProbe:
            httpGet: {path: /healthz, port: http}
          # No readiness probe, which would take Redis out of service with the agent, and no CPU
          # limit, which would pause the agent for up to 100 ms at a time.
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsUser: 65532
            runAsGroup: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            # Not by subPath, which would hide a renewed certificate.
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: state, mountPath: /state}
            # An empty folder of Redis's volume, which shows the free space and none of the data.
            - {name: data, subPath: precog, mountPath: /disk, readOnly: true}
            # A container sees only its own cgroup, and Redis's memory limit is in another.
            - {name: cgroups, mountPath: /host/cgroups, readOnly: true}
      containers:
        - name: redis
          image: redis:8
          resources:
            limits: {memory: 1Gi}
          securityContext:
            runAsUser: 999
            runAsGroup: 999
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          ports:
            - name: redis
              containerPort: 6379
          volumeMounts:
            - {name: data, mountPath: /data}
      volumes:
        - name: tls
          secret: {secretName: precog-tls, defaultMode: 0440}
        - name: state
          emptyDir: {}
        # Where hostPath is forbidden, remove this and its mount. An OOM kill is then not forecast.
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
