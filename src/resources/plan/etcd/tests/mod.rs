mod etcdadm;
mod objects;
mod others;
mod renewal;
mod simulation;
mod simulator;
mod states;
