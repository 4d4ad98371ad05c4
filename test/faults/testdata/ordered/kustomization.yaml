# The overlay "new" in three phases: a hook, the app, and a second wave.
resources: [../new, phases.yaml]
