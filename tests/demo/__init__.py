"""`make demo`: rolls out two releases of an ExtendedDaemonSet on a temporary cluster."""
