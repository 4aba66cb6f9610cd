# The gateway: the only way out of sessions that have network rules or secrets. It runs from the control plane's image.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
  namespace: netclode
  labels: { app: gateway }
spec:
  replicas: 2
  selector:
    matchLabels: { app: gateway }
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 100% }
  template:
    metadata:
      labels: { app: gateway }
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      serviceAccountName: gateway
      enableServiceLinks: false
      # A little more than NETCLODE_GATEWAY_DRAIN, for which an old replica lets its streams run on.
      terminationGracePeriodSeconds: 620
      dnsConfig:
        # A host that a session names must not be tried with the cluster's own domains added first.
        options: [{ name: ndots, value: "1" }]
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
            matchLabels: { app: gateway }
      containers:
        - name: gateway
          image: netclode-control-plane
          imagePullPolicy: IfNotPresent
          command: [/usr/local/bin/node, --no-deprecation, /opt/netclode/dist/gateway/main.js]
          env:
            # Each look-up of a name takes a thread.
            - { name: UV_THREADPOOL_SIZE, value: "64" }
          envFrom:
            - configMapRef: { name: gateway-settings }
            # For an HTTPS_PROXY or HTTP_PROXY that has a password in it.
            - secretRef: { name: gateway-proxy, optional: true }
          ports:
            - { name: sessions, containerPort: 7080 }
            - { name: control, containerPort: 7081 }
            - { name: metrics, containerPort: 9090 }
          startupProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 20
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 60
            timeoutSeconds: 10
          lifecycle:
            # Keeps accepting until the Service has stopped sending new connections here.
            preStop:
              sleep: { seconds: 3 }
          resources:
            requests: { cpu: 50m, memory: 128Mi }
            limits: { cpu: "2", memory: 2Gi }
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
  name: gateway
  namespace: netclode
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app: gateway }
---
# For the sessions' agents.
apiVersion: v1
kind: Service
metadata:
  name: gateway
  namespace: netclode
  labels: { app: gateway }
spec:
  selector: { app: gateway }
  ports:
    - { name: sessions, port: 7080, targetPort: sessions }
    - { name: metrics, port: 9090, targetPort: metrics }
---
# For the control plane, which tells every replica of each change, a draining one too.
apiVersion: v1
kind: Service
metadata:
  name: gateway-replicas
  namespace: netclode
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app: gateway }
  ports:
    - { name: control, port: 7081, targetPort: control }
---
# Only fenced sandboxes may use the proxy, and only the control plane may call.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gateway
  namespace: netclode
spec:
  podSelector:
    matchLabels: { app: gateway }
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: netclode-sandboxes }
          podSelector:
            matchExpressions:
              - { key: netclode.dev/fenced, operator: Exists }
      ports:
        - { protocol: TCP, port: 7080 }
    - from:
        - podSelector:
            matchLabels: { app: control-plane }
      ports:
        - { protocol: TCP, port: 7081 }
    - ports:
        - { protocol: TCP, port: 9090 }
