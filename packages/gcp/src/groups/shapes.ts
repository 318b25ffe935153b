import type { DistributionShape } from "@fleetkit/core"

const SHAPES = ["even", "balanced", "any", "any-single-zone"] as const

export function toTargetShape(shape: DistributionShape): string {
  return typeof shape === "object" ? shape.native : shape.toUpperCase().replaceAll("-", "_")
}

export function fromTargetShape(targetShape: string): DistributionShape {
  return SHAPES.find((shape) => toTargetShape(shape) === targetShape) ?? { native: targetShape }
}
