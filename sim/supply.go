package sim

// Present returns how many nodes a pool has, in any state but Absent.
func (c *Cluster) Present(pool PoolID) int { return c.pools[pool].present }

// Booting returns how many of those are booting.
func (c *Cluster) Booting(pool PoolID) int { return c.pools[pool].booting }

// Launchable returns how many more nodes a pool can have now.
func (c *Cluster) Launchable(pool PoolID) int {
	return max(0, c.Fleet().Pools[pool].MostNodes()-c.pools[pool].withheld-c.Present(pool))
}

// Launch starts a node in a pool that has some Launchable. It is paid for while it boots.
func (c NodeControls) Launch(pool PoolID) NodeID {
	if pool < 0 || int(pool) >= len(c.pools) || c.Launchable(pool) == 0 {
		c.reject("launch a node in pool %d, which is full, sold out or does not exist", pool)
	}
	node := c.launch(pool)
	c.decideNode(Launches, node)
	return node
}

// SetSoldOut says whether a pool's provider has no more nodes to give.
func (c EffectControls) SetSoldOut(pool PoolID, soldOut bool) {
	if soldOut {
		c.SetStock(pool, 0)
	} else {
		c.SetStock(pool, c.Fleet().Pools[pool].MostNodes())
	}
}

// SetStock says how many nodes a pool's provider will let it have in all. It takes none back.
func (c EffectControls) SetStock(pool PoolID, nodes int) {
	was := c.pools[pool].withheld
	if c.pools[pool].withheld = max(0, c.Fleet().Pools[pool].MostNodes()-nodes); c.pools[pool].withheld < was {
		c.announce(Change{Kind: Restocked, Node: NoNode})
	}
}
