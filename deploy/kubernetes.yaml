# Firn on Kubernetes. Set the image, the brokers and the registry first. See docs/deployment.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: firn
data:
  config.hocon: |
    input {
      topicName = enriched
      bootstrapServers = "kafka.example.com:9092"
      consumerConf { "group.id" = firn }
    }
    output.good { type = Iceberg, location = "/data", database = atomic, table = events }
    windowing = 1 minute
    # Deletes the files that no version of the last 7 days needs, so the volume does not fill up.
    maintenance.vacuumEvery = 1 day
    monitoring.healthProbe.port = 8000
  resolver.json: |
    {
      "schema": "iglu:com.snowplowanalytics.iglu/resolver-config/jsonschema/1-0-3",
      "data": {
        "cacheSize": 500,
        "cacheTtl": 600,
        "repositories": [
          {
            "name": "Acme",
            "priority": 0,
            "vendorPrefixes": ["com.acme"],
            "connection": {"http": {"uri": "https://iglu.example.com"}}
          }
        ]
      }
    }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: firn-lake
spec:
  # Replicas on several nodes need ReadWriteMany, and a file system with atomic hard links.
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 100Gi
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: firn
spec:
  replicas: 1
  strategy:
    # A second pod on another node could not mount a ReadWriteOnce volume.
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: firn
  template:
    metadata:
      labels:
        app.kubernetes.io/name: firn
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
    spec:
      # Time for the last commit. A pod that is killed sooner loses nothing.
      terminationGracePeriodSeconds: 120
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise every start would visit every file of the table.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: firn
          image: registry.example.com/firn:0.4.0
          args:
            - run
            - --config=/etc/firn/config.hocon
            - --iglu-config=/etc/firn/resolver.json
            - --log-format=json
            # With no CPU limit, the default would be all of the node's cores.
            - --threads=2
          envFrom:
            # Passwords and keys, for ${NAME} in the two files.
            - secretRef:
                name: firn
                optional: true
          ports:
            - name: monitoring
              containerPort: 8000
          # The health probe fails while a broker or a registry is down, which no restart cures.
          # So it decides readiness only. /live fails only if the loader is stuck.
          readinessProbe:
            httpGet:
              path: /health
              port: monitoring
            periodSeconds: 10
            timeoutSeconds: 5
          livenessProbe:
            httpGet:
              path: /live
              port: monitoring
            periodSeconds: 30
            timeoutSeconds: 5
            failureThreshold: 4
          resources:
            requests:
              cpu: 500m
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
            - name: lake
              mountPath: /data
      volumes:
        - name: settings
          configMap:
            name: firn
        - name: lake
          persistentVolumeClaim:
            claimName: firn-lake
