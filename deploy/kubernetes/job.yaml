# The operator starts a cluster, runs the job on it, and removes the cluster when the job ends.
# The secret relcon-s3 holds AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and, off AWS, AWS_ENDPOINT_URL.
apiVersion: kubernetes.dask.org/v1
kind: DaskJob
metadata:
  name: relcon
spec:
  job:
    spec:
      # The operator frees the workers once this pod has succeeded or failed. Under OnFailure it
      # would never fail. Delete the job and apply it again, and it resumes from the store.
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: driver
          image: registry.example.com/relcon-dask
          # The operator sets DASK_SCHEDULER_ADDRESS, here and in the workers.
          args:
            - relcon
            - run
            - s3://my-bucket/digits.csv
            - --triplets=s3://my-bucket/triplets.csv
            - --store=s3://my-bucket/digits.zarr
            - --labels=s3://my-bucket/labels.csv
            - --scheduler=$(DASK_SCHEDULER_ADDRESS)
          envFrom:
            - secretRef: { name: relcon-s3 }
          resources:
            requests: { cpu: "1", memory: 2Gi }
  cluster:
    spec:
      worker:
        replicas: 2
        spec:
          automountServiceAccountToken: false
          containers:
            - name: worker
              image: registry.example.com/relcon-dask
              args:
                - dask
                - worker
                - $(DASK_SCHEDULER_ADDRESS)
                - --name=$(DASK_WORKER_NAME)
                - --nthreads=2
                - --memory-limit=4GiB
              envFrom:
                - secretRef: { name: relcon-s3 }
              resources:
                limits: { cpu: "2", memory: 4Gi }
      scheduler:
        spec:
          automountServiceAccountToken: false
          containers:
            - name: scheduler
              image: registry.example.com/relcon-dask
              args: [dask, scheduler]
              ports:
                - { name: tcp-comm, containerPort: 8786, protocol: TCP }
                - { name: http-dashboard, containerPort: 8787, protocol: TCP }
              readinessProbe:
                httpGet: { port: http-dashboard, path: /health }
              resources:
                requests: { cpu: "1", memory: 1Gi }
        service:
          type: ClusterIP
          selector:
            dask.org/cluster-name: relcon
            dask.org/component: scheduler
          ports:
            - { name: tcp-comm, protocol: TCP, port: 8786, targetPort: tcp-comm }
            - { name: http-dashboard, protocol: TCP, port: 8787, targetPort: http-dashboard }
