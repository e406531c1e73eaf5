# What `espalier up` creates by itself, for a garden that the chart has made:
#
#   kubectl apply -f examples/cloudprofile.yaml -f examples/quickstart.yaml
#
# Control planes run from the images of exactly these versions, so keep the patch releases current.
apiVersion: core.gardener.cloud/v1beta1
kind: CloudProfile
metadata:
  name: local
spec:
  type: local
  regions:
  - name: local
  kubernetes:
    versions:
    - version: 1.37.2
    - version: 1.36.0
    - version: 1.35.0
    - version: 1.34.0
  machineTypes:
  - {name: local, cpu: "1", gpu: "0", memory: 8Gi}
  machineImages:
  - name: local
    versions:
    - version: 1.0.0
