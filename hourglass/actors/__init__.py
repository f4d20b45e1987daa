"""Where samples run: in this process, or on Ray actors. In the order of reading:

worker         draws samples, and asks the driver before each model call
pool           the workers of a run, as the driver sees them; without Ray, there is one
ray_pool       workers on every node, and what happens to samples when one dies
remote_worker  one worker in an actor, and the driver's handle on it
compute        actors that hold a core each, for CPU work
nodes          the cluster's nodes, and the check that every actor must pass
rpc            calls between the driver and a worker
pickling       values and the user's code, as bytes for another machine
connection     joining a cluster, or starting a private Ray
"""
