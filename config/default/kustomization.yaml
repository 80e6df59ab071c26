apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: eds-system
resources:
  - ../crd
  - ../rbac
  - account.yaml
  - deployment.yaml
