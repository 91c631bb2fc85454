"""The meal of a tank that has no profile: small rounds, each judged by its own response."""
