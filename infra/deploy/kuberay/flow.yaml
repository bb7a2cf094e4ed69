# Serves the deployments. It joins the cluster as a node with nothing to train with, since a Ray driver needs a node.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: facialgan-flow
spec:
  replicas: 1 # a run takes the whole cluster
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: facialgan-flow}
  template:
    metadata:
      labels: {app: facialgan-flow}
    spec:
      hostname: facialgan-flow # so that a new pod can close the runs that the last one left
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true}
      containers:
        - name: flow
          image: facialgan
          command:
            - sh
            - -c
            - >-
              ray start --address="$RAY_ADDRESS" --num-cpus=0 --num-gpus=0
              --node-manager-port=6380 --object-store-memory=200000000
              && exec facialgan up --data "$FACIALGAN_DATA"
          env:
            - {name: RAY_ADDRESS, value: "facialgan-head-svc:6379"}
            - {name: FACIALGAN_DATA, value: "s3://facialgan/faces"}
            - {name: FACIALGAN_STORAGE, value: "s3://facialgan/storage"}
          envFrom:
            - secretRef: {name: facialgan-ray}
            - secretRef: {name: facialgan-storage}
            - secretRef: {name: facialgan-services}
          resources:
            requests: {cpu: "4", memory: 12Gi, ephemeral-storage: 50Gi}
            limits: {memory: 12Gi}
          livenessProbe: {tcpSocket: {port: 6380}, initialDelaySeconds: 120} # it rejoins if the head is replaced
