# Four pods each make a share of the runs of the scenarios in the ConfigMap drover-scenarios. merge.yaml joins their results.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: drover-results
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: drover-shards
spec:
  completionMode: Indexed
  completions: 4 # keep --shard, and the files in merge.yaml, in step with this
  parallelism: 4
  backoffLimit: 4
  podFailurePolicy:
    rules:
      - action: FailJob # bad input is no better the second time
        onExitCodes: {operator: In, values: [2]}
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
            requests: {cpu: "2", memory: 1Gi}
            limits: {memory: 1Gi}
          args: [run, /scenarios, --engine=sim, --runs=100, --shard=4, "--out=/results/shard-$(JOB_COMPLETION_INDEX).json"]
          env:
            - name: JOB_COMPLETION_INDEX
              valueFrom:
                fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}
          volumeMounts:
            - {name: scenarios, mountPath: /scenarios, readOnly: true}
            - {name: results, mountPath: /results}
      volumes:
        - name: scenarios
          configMap: {name: drover-scenarios}
        - name: results
          persistentVolumeClaim: {claimName: drover-results}
