// core-js names things by Math.random as it loads, and two builds of the engine must burn the same fuel.
// Each instance gets a real generator later.
Math.random = () => 0.5;
