mod etcdadm;
mod objects;
mod others;
mod simulation;
mod simulator;
mod states;
