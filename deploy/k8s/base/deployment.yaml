apiVersion: apps/v1
kind: Deployment
metadata:
  name: control-plane
  namespace: netclode
  labels: { app: control-plane }
spec:
  replicas: 2
  selector:
    matchLabels: { app: control-plane }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 100% }
  template:
    metadata:
      labels: { app: control-plane }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      serviceAccountName: control-plane
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: control-plane }
      containers:
        - name: control-plane
          image: netclode-control-plane
          imagePullPolicy: IfNotPresent
          envFrom:
            - configMapRef: { name: settings }
          ports:
            - { name: api, containerPort: 8080 }
            - { name: metrics, containerPort: 9090 }
            - { name: replicas, containerPort: 7090 }
          startupProbe:
            httpGet: { path: /readyz, port: api }
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: { path: /readyz, port: api }
            periodSeconds: 20
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: api }
            periodSeconds: 60
            timeoutSeconds: 10
          lifecycle:
            # Keeps serving until the Service has stopped sending new connections here.
            preStop:
              sleep: { seconds: 3 }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { cpu: "2", memory: 768Mi }
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: control-plane
  namespace: netclode
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app: control-plane }
