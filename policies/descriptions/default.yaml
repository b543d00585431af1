# What an agent is told of each tool. A file of your own may leave some out, and they stay as here.
version: 1
tools:
  get_task: Get the task that is to be done now, with the camera's image. Call this first.
  get_image_observation: >-
    Get the front camera's image, 640 by 360 pixels. The camera faces the robot across the table.
  get_zoomed_image: >-
    Get an enlarged part of the image around a pixel, to read a block. Other tools still take
    pixels of the whole image.
  pick: Grasp a block and lift it. The gripper has to be empty, and nothing may stand on the block.
  stack: Set the held block on top of another. It keeps the way that it faces.
  place_on_table: >-
    Set the held block on a free spot of the table. Leave two blocks' width to the nearest.
  rotate: >-
    Give a block a quarter turn about the vertical. Seen from above, cw brings its right side to
    face the camera, and ccw its left. The block has to be on the table, and the gripper empty.
    Where there is no room to turn it, it may be left on another spot.
  flip: >-
    Roll a block over by a quarter turn. The direction is where its top goes. With front the top
    comes to face the camera, and with back the bottom does. With left or right the side that faces
    the camera stays, and turns anticlockwise or clockwise. The block has to be on the table, and
    the gripper empty. Where there is no room to turn it, it may be left on another spot.
  return_home: Open the empty gripper, and take the arm up and out of the camera's way.
  open_gripper: Open the gripper. A held block falls.
  close_gripper: Close the gripper.
  finish: >-
    End the task. Say done when the tower stands and the gripper is open, or impossible when a block
    of the word is missing from the scene. A letter may be on a face that is hidden.
  update_tool_docstring: >-
    Replace a tool's description with what you have learned of it. Another agent will be given
    these descriptions and nothing else.
