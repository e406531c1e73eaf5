# The ManagedResources of installations live here.
---
{apiVersion: v1, kind: Namespace, metadata: {name: garden}}
---
# Charts of extensions name these, and a pod with an unknown class is refused.
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: gardener-system-critical}, value: 999998950}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: gardener-system-900}, value: 999998900}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: gardener-system-800}, value: 999998800}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: gardener-system-700}, value: 999998700}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: gardener-system-600}, value: 999998600}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: gardener-system-500}, value: 999998500}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: gardener-system-400}, value: 999998400}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: gardener-system-300}, value: 999998300}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: gardener-system-200}, value: 999998200}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: gardener-system-100}, value: 999998100}
