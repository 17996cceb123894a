"""The parts of a recorder that do not depend on the framework."""
