# Adds the health check to argocd-cm. List this directory under `components` in Argo CD's kustomization.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: argocd-cm
    behavior: merge
    files:
      - resource.customizations.health.datadoghq.com_ExtendedDaemonSet=health.lua
