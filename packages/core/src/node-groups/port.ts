/** The user's own node groups. */
export interface NodeGroupPort {}
