# Whoever reaches a Dask scheduler or worker can run code on it. Admit this job and the operator.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: relcon
spec:
  podSelector:
    matchLabels:
      dask.org/cluster-name: relcon
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              dask.org/cluster-name: relcon
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: dask-operator
