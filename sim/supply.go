package sim

// Present returns how many nodes a pool has, in any state but Absent.
func (c *Cluster) Present(pool PoolID) int { return c.pools[pool].present }

// Launchable returns how many more nodes a pool can have now.
func (c *Cluster) Launchable(pool PoolID) int {
	if c.pools[pool].soldOut {
		return 0
	}
	return c.Fleet().Pools[pool].MostNodes() - c.Present(pool)
}

// Launch starts a node in a pool that has some Launchable. It is paid for while it boots.
func (c NodeControls) Launch(pool PoolID) NodeID {
	if pool < 0 || int(pool) >= len(c.pools) || c.Launchable(pool) == 0 {
		c.reject("launch a node in pool %d, which is full, sold out or does not exist", pool)
	}
	return c.launch(pool)
}

// SetSoldOut says whether a pool's provider has no more nodes to give.
func (c EffectControls) SetSoldOut(pool PoolID, soldOut bool) {
	was := c.pools[pool].soldOut
	if c.pools[pool].soldOut = soldOut; was && !soldOut {
		c.announce(Change{Kind: Restocked, Node: NoNode})
	}
}
