"""Code for the inside of a sandbox. There this folder is the top-level package `guest`, without the rest of Hourglass.

It imports only the standard library, and little of that: every page that a server holds makes each fork dearer.
"""
