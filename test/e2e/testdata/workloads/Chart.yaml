apiVersion: v2
name: workloads
version: 1.0.0
