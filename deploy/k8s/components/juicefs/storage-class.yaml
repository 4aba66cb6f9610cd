apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: netclode-juicefs
provisioner: csi.juicefs.com
reclaimPolicy: Delete
allowVolumeExpansion: true
parameters:
  # Outside netclode's namespaces, so that the control plane cannot read it and an uninstall leaves it.
  csi.storage.k8s.io/provisioner-secret-name: netclode-juicefs
  csi.storage.k8s.io/provisioner-secret-namespace: kube-system
  csi.storage.k8s.io/node-publish-secret-name: netclode-juicefs
  csi.storage.k8s.io/node-publish-secret-namespace: kube-system
  csi.storage.k8s.io/controller-expand-secret-name: netclode-juicefs
  csi.storage.k8s.io/controller-expand-secret-namespace: kube-system
