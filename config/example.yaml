# A node's config.yaml. Every key is optional, and is the flag of `potluck up` by the same name.

# What other nodes call this one. Default: the host's name.
name: lab-desktop

# Tasks to run at once. 0 runs nothing, which suits a laptop that only submits. Default: one per core.
slots: 4

# Where to accept links. Without it, no port is open until the first `invite` or `join`.
listen: 0.0.0.0:7656

# In place of `listen`: open no port, and only dial out.
# no-listen: true

# Where others reach this node, if not at its own addresses. The port defaults to the one listened on.
advertise: [lab-desktop.example.org]

# Nodes of one cluster count as near. Without it, nearness goes by the round trip.
cluster: lab

# For `--require`. `arch` is added by itself.
label: [gpu=none, room=12]

# How this node moves work: see docs/policies.md.
policy: adaptive

# Directories that tasks may read. The `bin` in each joins their PATH.
# expose: [/srv/software]

# How many nodes keep each job that is submitted here, this one included: 1 to 3.
keepers: 3

# Run other people's `--network` jobs. Their tasks can reach whatever this machine can, its own ports too.
allow-network: false

# Run other people's tasks even where the whole sandbox cannot be had: see docs/sandbox.md.
allow-unconfined: false

# Stop after this long with no task, no unfinished job and no command attached.
# exit-when-idle: 2h
