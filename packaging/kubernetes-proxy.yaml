# An unmodified application with precog's proxy beside it, for Kubernetes 1.29 or later.
#
# It needs the image of packaging/Dockerfile, your application's image, and the Redis of
# kubernetes.yaml or another.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: application
spec:
  replicas: 2
  selector:
    matchLabels:
      app: application
  template:
    metadata:
      labels:
        app: application
    spec:
      securityContext:
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        # As a restarting init container it starts before the application, and stops after it.
        - name: precog-proxy
          restartPolicy: Always
          image: precog:0.1.0
          args:
            - proxy
            - --redis=redis-0.redis:6379
            - --listen=127.0.0.1:6380
            - --http=0.0.0.0:6481
            # Well under the memory limit, so that a client is dropped before the proxy is killed.
            - --buffer-limit=128mb
          env:
            # Only for watching the server. The application logs in with its own password.
            - name: PRECOG_PASSWORD
              valueFrom: {secretKeyRef: {name: precog-redis, key: password, optional: true}}
          ports:
            - name: precog-http
              containerPort: 6481
          # The application starts only once this has passed.
          startupProbe:
            httpGet: {path: /healthz, port: precog-http}
            periodSeconds: 1
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /healthz, port: precog-http}
          # No readiness probe, which would take every pod out of service with Redis, and no CPU
          # limit, which would pause calls for up to 100 ms at a time.
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
      containers:
        - name: application
          image: your-application
          env:
            # The one change. Keep any password and database in the URL.
            - name: REDIS_URL
              value: redis://127.0.0.1:6380
