# Needs the KubeRay operator, and the three secrets that docs/cluster.md describes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [cluster.yaml, flow.yaml]
images:
  - name: facialgan
    newName: facialgan # where you have pushed the image
    newTag: 0.2.0
