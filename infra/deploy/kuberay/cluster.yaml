# The image has no Ray dashboard, so the probes are ours: KubeRay's own would ask the dashboard.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: facialgan
spec:
  rayVersion: 2.61.0
  headGroupSpec:
    rayStartParams: {num-cpus: "0", include-dashboard: "false", object-store-memory: "200000000"}
    template:
      spec:
        automountServiceAccountToken: false
        securityContext: {runAsNonRoot: true}
        containers:
          - name: ray
            image: facialgan
            ports: [{name: gcs-server, containerPort: 6379}]
            env:
              - name: RAY_AUTH_TOKEN
                valueFrom: {secretKeyRef: {name: facialgan-ray, key: RAY_AUTH_TOKEN}}
            resources:
              requests: {cpu: "1", memory: 4Gi}
              limits: {memory: 4Gi}
            readinessProbe: {tcpSocket: {port: 6379}}
            livenessProbe: {tcpSocket: {port: 6379}, initialDelaySeconds: 120}
  workerGroupSpecs:
    - groupName: gpu
      replicas: 2
      minReplicas: 2
      maxReplicas: 2
      rayStartParams: {node-manager-port: "6380", object-store-memory: "200000000"}
      template:
        spec:
          automountServiceAccountToken: false
          securityContext: {runAsNonRoot: true}
          containers:
            - name: ray
              image: facialgan
              env:
                - name: RAY_AUTH_TOKEN
                  valueFrom: {secretKeyRef: {name: facialgan-ray, key: RAY_AUTH_TOKEN}}
              envFrom: [{secretRef: {name: facialgan-storage}}]
              resources:
                requests: {cpu: "4", memory: 24Gi, ephemeral-storage: 30Gi}
                limits: {cpu: "4", memory: 24Gi, nvidia.com/gpu: 1}
              readinessProbe: {tcpSocket: {port: 6380}}
              livenessProbe: {tcpSocket: {port: 6380}, initialDelaySeconds: 120}
