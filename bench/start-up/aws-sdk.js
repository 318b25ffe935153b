import { DescribeAvailabilityZonesCommand, EC2Client } from "@aws-sdk/client-ec2"
import { finish } from "./finish.js"

const credentials = { accessKeyId: "fake", secretAccessKey: "fake" }
const client = new EC2Client({ region: "us-east-1", endpoint: process.argv[2], credentials })
const { AvailabilityZones } = await client.send(new DescribeAvailabilityZonesCommand({}))
await finish(AvailabilityZones.map(({ ZoneName }) => ZoneName))
