from hypothesis import HealthCheck, settings

# The same examples on every run, and no limit on time, which a busy machine would break.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=200,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
