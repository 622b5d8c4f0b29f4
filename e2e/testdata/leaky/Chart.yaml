apiVersion: v2
name: leaky
version: 1.0.0
description: Puts each value under planted wherever a chart can, and fails in the way that fault names.
