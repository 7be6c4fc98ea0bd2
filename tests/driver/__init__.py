"""Plays a whole job through the real engine and ledger, with a simulated clock and no client.

It takes the same scripted models as the real client does, and `Reply.delay` passes in no time.
"""

from tests.driver.simulation import Simulation

__all__ = ["Simulation"]
