# Apply this once the Job in shards.yaml is complete. Its log is the table, and it fails if an expectation does.
apiVersion: batch/v1
kind: Job
metadata:
  name: drover-merge
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: drover
          image: registry.example/drover:1 # your build of the Dockerfile
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 1Gi}
          args:
            - report
            - /results/shard-0.json
            - /results/shard-1.json
            - /results/shard-2.json
            - /results/shard-3.json
            - --out=/results/results.json
            - --out=/results/report.html
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: drover-results}
