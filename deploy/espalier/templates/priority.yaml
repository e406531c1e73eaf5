{{- if not .Values.priorityClassName }}
# The pods of Shoots have up to 999998950, and must not be able to preempt the garden.
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ include "espalier.name" (list $ "system") }}
value: 999999500
description: The garden's API and controllers, which rank above the control planes of Shoots.
{{- end }}
