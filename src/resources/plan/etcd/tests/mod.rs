mod etcdadm;
mod objects;
mod others;
mod simulation;
mod states;
mod world;
