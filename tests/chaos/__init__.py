"""The real daemon through seeded faults, in virtual time. docs/safety.md says how to run it."""
