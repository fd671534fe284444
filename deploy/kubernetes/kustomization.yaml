# Create the Secret "trishield" (see docs/deployment.md), then: kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [deployment.yaml]
# The generated name has a hash of the file, so a change to it rolls the pods.
configMapGenerator:
  - name: trishield
    files: [config.yaml]
images:
  - {name: trishield, newName: registry.example/trishield, newTag: 0.1.0}
  - {name: app, newName: registry.example/your-app, newTag: 1.0.0}
