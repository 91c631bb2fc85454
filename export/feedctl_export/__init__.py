"""Trains feedctl's models and converts them to int8 ONNX. Needs the extra [train]."""

import feedctl  # noqa: F401  # first, since it turns off ONNX Runtime's telemetry before that loads
