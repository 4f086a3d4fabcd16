# Replays on Kubernetes, with the resolver.json of kubernetes.yaml. Set the image, the archive, the
# table and the dates first. See docs/replay.md.
#
# A backfill in four shards. A pod that fails starts again where it was.
apiVersion: batch/v1
kind: Job
metadata:
  name: firn-backfill
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimit: 8
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: firn
          image: registry.example.com/firn:0.4.0
          args:
            - replay
            - s3://example-archive/enriched
            - --table=s3://example-lake/events
            - --path=run=%Y-%m-%d*
            - --from=2026-01-01
            - --to=2026-02-01
            # As many shards as completions.
            - --shard=$(SHARD)/4
            - --iglu-config=/etc/firn/resolver.json
            - --log-format=json
            - --threads=2
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          envFrom:
            - secretRef:
                name: firn
                optional: true
          resources:
            requests:
              cpu: "1"
              memory: 512Mi
            limits:
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: settings
              mountPath: /etc/firn
              readOnly: true
            - name: scratch
              mountPath: /tmp
      volumes:
        - name: settings
          configMap:
            name: firn
        - name: scratch
          emptyDir: {}
---
# Each day is loaded once 02:00 has passed, and late files within the hour.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: firn-catch-up
spec:
  schedule: "10 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      completionMode: Indexed
      completions: 2
      parallelism: 2
      backoffLimit: 2
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: firn
              image: registry.example.com/firn:0.4.0
              args:
                - replay
                - s3://example-archive/enriched
                - --table=s3://example-lake/events
                - --path=run=%Y-%m-%d*
                - --from=2026-02-01
                - --cron=0 2 * * *
                - --shard=$(SHARD)/2
                - --iglu-config=/etc/firn/resolver.json
                - --log-format=json
                - --threads=2
              env:
                - name: SHARD
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
              envFrom:
                - secretRef:
                    name: firn
                    optional: true
              resources:
                requests:
                  cpu: "1"
                  memory: 512Mi
                limits:
                  memory: 1Gi
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - name: settings
                  mountPath: /etc/firn
                  readOnly: true
                - name: scratch
                  mountPath: /tmp
          volumes:
            - name: settings
              configMap:
                name: firn
            - name: scratch
              emptyDir: {}
