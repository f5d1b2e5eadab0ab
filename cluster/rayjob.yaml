# A sweep as a KubeRay RayJob. Set the image and the bucket, then:
#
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
  backoffLimit: 2 # a new attempt resumes
  rayClusterSpec:
    rayVersion: "2.61.0"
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
        replicas: 4
        minReplicas: 4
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
