"""Gives `DoctorContext` the name under which tests/sandbox/test_routes.py imports it."""

from mcp_augment.doctor.context import DoctorContext

Exam = DoctorContext
