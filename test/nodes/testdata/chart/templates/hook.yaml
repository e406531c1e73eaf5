apiVersion: batch/v1
kind: Job
metadata:
  name: hook
  annotations: {helm.sh/hook: post-install}
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers:
      - name: hook
        image: web:1
        command: [sh, -c, "wget -q -O /data/from-hook http://web/"]
        volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
