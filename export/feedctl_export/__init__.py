"""Trains feedctl's models and converts them to int8 ONNX. Needs the extra [train]."""

import os

import feedctl  # noqa: F401  # first, since it turns off ONNX Runtime's telemetry before that loads

# Threads that spin while they wait make training several times slower when another program takes a core.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
