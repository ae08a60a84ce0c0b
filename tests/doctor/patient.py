"""Gives `WiredProject` the name under which tests/real_clients/test_doctor.py imports it."""

from tests.doctor.wired_project import WiredProject

Patient = WiredProject
