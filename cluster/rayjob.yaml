# A sweep as a RayJob, for KubeRay 1.5.1 or later. Set the image and the bucket, then:
#
#   cotrain plan sweep.toml                                            # finds a bad spec at once
#   kubectl create configmap cotrain-spec --from-file=sweep.toml
#   kubectl create secret generic cotrain-s3 --from-env-file=s3.env    # the two AWS_ keys
#   kubectl apply -f cluster/rayjob.yaml
#
# The pods go when the job ends, so --out must be a URI, and so must the spec's data.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: cotrain
spec:
  entrypoint: cotrain run /spec/sweep.toml --address auto --out s3://BUCKET/results
  shutdownAfterJobFinishes: true
  # KubeRay would rebuild the cluster for any failure, a bad spec or a failed fit too. The sweep
  # outlives its workers; if the head is lost, delete the job and apply it again, and it resumes.
  backoffLimit: 0
  rayClusterSpec:
    rayVersion: "2.61.0"
    enableInTreeAutoscaling: true # the sweep asks for what it can use
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        num-cpus: "0" # the head is for the driver
      template:
        spec:
          containers:
            - name: head
              image: IMAGE
              envFrom:
                - secretRef:
                    name: cotrain-s3
              resources:
                requests: { cpu: "2", memory: 8Gi }
                limits: { cpu: "2", memory: 8Gi }
              volumeMounts:
                - { name: spec, mountPath: /spec }
          volumes:
            - name: spec
              configMap:
                name: cotrain-spec
    workerGroupSpecs:
      - groupName: workers
        replicas: 1
        minReplicas: 1
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: IMAGE
                resources:
                  requests: { cpu: "8", memory: 16Gi }
                  limits: { cpu: "8", memory: 16Gi }
