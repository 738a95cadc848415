// Drops a stack of boxes onto the ground.
import RAPIER from "@dimforge/rapier3d-compat";

await RAPIER.init();
const world = new RAPIER.World({ x: 0, y: -9.81, z: 0 });
world.createCollider(RAPIER.ColliderDesc.cuboid(50, 0.1, 50));
const boxes = Array.from({ length: 10 }, (_, level) => {
  const box = world.createRigidBody(RAPIER.RigidBodyDesc.dynamic().setTranslation(0, 1 + 1.1 * level, 0));
  world.createCollider(RAPIER.ColliderDesc.cuboid(0.5, 0.5, 0.5), box);
  return box;
});
for (let step = 0; step < 60; step++) world.step();
console.log(boxes.map((box) => Math.round(box.translation().y)).join(" "));
