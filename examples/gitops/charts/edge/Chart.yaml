apiVersion: v2
name: edge
version: 0.1.0
description: A Cluster with one control plane machine
