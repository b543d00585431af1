{version: 1, high_level: planner, low_level: "faulty_policies:Fumbling"}
